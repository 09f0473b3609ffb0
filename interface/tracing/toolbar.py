"""Renders the toolbars of the RAM and Turing trace pages as HTML. The scripts look up each control by its ID."""


def _render_button(element_id: str, label: str, title: str) -> str:
    return f'<button id="{element_id}" title="{title}">{label}</button>'


def _render_group(*buttons: str, element_id: str = "") -> str:
    id_attribute = f' id="{element_id}"' if element_id else ""
    return f'<span class="group"{id_attribute}>{"".join(buttons)}</span>'


def _render_step_buttons(element_id: str, label: str, back_title: str, back_key: str, forward_title: str) -> str:
    back_button = (
        f'<button id="{element_id}-back" title="{back_title} ({back_key})" aria-label="{back_title}">◀</button>'
    )
    return _render_group(
        back_button, _render_button(element_id, f"{label} ▶", forward_title), element_id=f"by-{element_id}"
    )


def _render_instruction_buttons(back_key: str, forward_key: str) -> str:
    return _render_step_buttons(
        "instruction", "Instruction", "Back one instruction", back_key, f"Forward one instruction ({forward_key})"
    )


def _render_toolbar(
    step_noun: str,
    peak_title: str,
    button_groups: list[str],
    speed_attributes: str,
    extra_control: str,
    step_label: str,
    step_attributes: str,
) -> str:
    endpoint_buttons = (
        _render_button("first", "Start", f"The first {step_noun} (Home)"),
        _render_button("last", "End", f"The last {step_noun} (End)"),
    )
    controls = [
        _render_group(*endpoint_buttons, _render_button("peak", "Peak", f"{peak_title} (P)")),
        *button_groups,
        '<button id="play" class="primary" title="Play or pause (Space)">Play</button>',
        f'<input id="speed" type="range" min="0" {speed_attributes} aria-label="Speed">',
        extra_control,
        f'<label id="step-label">{step_label} <input id="step" {step_attributes}></label>',
    ]
    return f'<div id="controls">{"".join(controls)}</div>'


RAM_TOOLBAR = _render_toolbar(
    step_noun="step of the run",
    peak_title="Jump to the peak",
    button_groups=[
        _render_step_buttons("line", "Line", "Back one line", "←", "Forward one line (→)"),
        _render_instruction_buttons("↑", "↓"),
        _render_group(
            _render_button("over", "Over", "Next line, over any calls (N)"),
            _render_button("out", "Out", "Out of this call (O)"),
        ),
        _render_step_buttons(
            "continue",
            "Breakpoint",
            "Back to a breakpoint",
            "R",
            "On to a breakpoint (C). Click a line number to set one",
        ),
        _render_step_buttons("emission", "Emit", "Back to the last emission", "[", "On to the next emission (])"),
    ],
    speed_attributes='max="13" value="2"',
    extra_control='<span id="speed-text"></span>',
    step_label="step",
    step_attributes='spellcheck="false" title="Type a step, then Enter (G)"',
)
TURING_TOOLBAR = _render_toolbar(
    step_noun="recorded move",
    peak_title="The move that visits the last new cell",
    button_groups=[
        _render_step_buttons("move", "Move", "Back one move", "←", "Forward one move (→)"),
        _render_step_buttons("state", "State", "Back to another state", "↑", "On to another state (↓)"),
        _render_instruction_buttons("Page Up", "Page Down"),
    ],
    speed_attributes='max="8" value="1"',
    extra_control='<input id="position" type="range" aria-label="Position among the recorded moves">',
    step_label="Move",
    step_attributes='inputmode="numeric"',
)
