"""The page shows a word, an array or a stream, and the item being read."""

import spacebound


def test_page_embeds_only_the_accessed_ranges_of_a_long_word(open_trace):
    trace = spacebound.trace("words/palindrome", spacebound.word("ab" * 50_000 + "a"), steps=40, overview_seconds=0)
    assert len(trace.html) < 300_000 and any("chunks" in note for note in trace.left_out)
    tab = open_trace(trace)
    assert tab.get_text("#reading") == "nothing read yet"
    read_captions = [tab.get_text("#reading") for step in range(1, 21) if tab.go_to_step(step)]
    assert [text for text in dict.fromkeys(read_captions) if "position" in text][:3] == [
        "position 1 = a",
        "position 100,001 = a",
        "position 2 = b",
    ]


def test_head_position_matches_the_state(open_trace):
    stream, program = [7, 8, 7], "streams/misra_gries"
    tab = open_trace(trace := spacebound.trace(program, stream, from_step=10))
    for step in range(10, trace.result.steps, 13):
        tab.go_to_step(step)
        state = spacebound.state(program, stream, at_step=step, engine="reference")
        head = len(stream) - state.unread
        position_text = f"item {head} = {stream[head - 1]}" if head else "at the start"
        assert tab.get_text("#reading") == f"pass {state.passes}, {position_text}"


def test_empty_word_shows_no_reads(open_trace):
    tab = open_trace(spacebound.trace("words/palindrome", "word:"))
    assert tab.press_keys("End") > 0 and tab.get_text("#reading") == "nothing read yet"
