"""The trusted base. It never imports `proof.inference`, and checks all that it proposes. See spec/soundness.md."""
