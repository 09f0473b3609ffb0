"""The RAM program as data: instructions, input models, the verifier, frame layout and listings."""
