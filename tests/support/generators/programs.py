"""Generate `.sb` programs from a `random.Random`, each with a Python equivalent for `run_python_reference`.

`generate_program` uses every language feature and suits n up to about 10. `generate_counting_program` consists of
counting loops, and suits n up to about 140. Every parameter has a default. Most programs halt; the others trap, and
one with unbounded recursion needs a `max_depth` to trap quickly.
"""

from typing import NamedTuple

from support.generators.expressions import (
    BOOL,
    COMPARISONS,
    COST_BUDGET,
    TYPICAL_N,
    VERTEX,
    Callee,
    ExpressionGenerator,
    Type,
    format_interval,
    mark_variants,
    select_variant,
)

HEADER = mark_variants("param k: 1..n = (n + 1) // 2\nrequire k <= n, 'always'\nspace O(n**3)", "k = (n + 1) // 2")


class GeneratedProgram(NamedTuple):
    """`source` is `module` followed by `main`. The two can also be compiled as separate files."""

    module: str
    main: str
    python_source: str

    @property
    def source(self):
        return self.module + self.main


def generate_program(random):
    return _ProgramGenerator(random).generate_sources()


def generate_counting_program(random):
    return _CountingProgramGenerator(random).generate_sources()


def _indent_lines(lines):
    return [f"    {line}" for line in lines or ["pass"]]


def _format_range_check(value, type_):
    return mark_variants("", "fit(") + value + mark_variants("", f", {type_.python_bounds})")


def _format_variable(name, type_, value):
    return f"{mark_variants(f'var {name}: {type_}', name)} = {_format_range_check(value, type_)}"


def _format_array(name, array, value=None):
    axes = ", ".join(axis.python_bounds for axis in array.axes)
    python_text = f"{name} = Cells([{axes}], {array.element.python_bounds})"
    return mark_variants(f"var {name}: {array}", python_text) + (
        mark_variants(" = ", ".filled(") + value + mark_variants("", ")") if value else ""
    )


def _format_emit(value):
    return mark_variants("emit ", "emit(") + value + mark_variants("", ")")


def _format_let(name, value):
    return f"{mark_variants('let ', '')}{name} = {value}"


def _format_type(type_):
    return f"({type_.arguments[0]}) -> {type_.result}" if isinstance(type_, Callee) else str(type_)


class _ProgramGenerator(ExpressionGenerator):
    def __init__(self, random):
        super().__init__(random)
        self.variables, self.globals, self.constants = {}, {}, dict(self.values)
        self.result_type, self.in_loop, self.pure_names = None, False, set()

    def generate_sources(self):
        module = "\n".join([HEADER, *self.generate_top_level(), ""])
        main = "\n".join(
            [
                *self.generate_definition(Callee("main", (), None), {}, self.generate_main),
                *self.generate_verify_block(),
                "",
            ]
        )
        return GeneratedProgram(
            select_variant(module, False), select_variant(main, False), select_variant(module + main, True)
        )

    def generate_top_level(self):
        lines = []
        for _ in range(self.random.randint(0, 4)):
            name = self.make_fresh_name("g")
            kind = self.choose_item(["const", "size", "var", "array"])
            type_ = self.generate_type()
            if kind == "array":
                value = self.draw_bool(0.4) and self.generate_typed(type_, 1)
                self.arrays[name] = self.generate_array_type(type_)
                lines.append(_format_array(name, self.arrays[name], value))
            elif kind == "var":
                lines.append(_format_variable(name, type_, self.generate_typed(type_, 1)))
                self.values[name] = self.variables[name] = self.globals[name] = type_
            else:
                sizes = ["n // 2", "log(n) + k", "2 ** log(n)", "sqrt(n * k)", "max(n - k, 2) ** 3", "n >> k"]
                value = self.choose_item(sizes) if kind == "size" else self.generate_expression(2)
                lines.append(f"{mark_variants('const ', '')}{name} = {value}")
                self.values[name] = self.constants[name] = None
        for index in range(self.random.randint(0, 4)):
            generate = self.choose_item([self.generate_function, self.generate_function, self.generate_recursion])
            lines += generate(f"f{index}")
        self.pair_types = self.draw_bool(0.4) and (self.generate_type(), self.generate_type())
        return lines + (self.generate_pair_function(*self.pair_types) if self.pair_types else [])

    def generate_pair_function(self, first_type, second_type):
        def generate_body():
            values = [_format_range_check(self.generate_typed(type_, 1), type_) for type_ in (first_type, second_type)]
            return [f"return {', '.join(values)}"]

        _, *lines = self.generate_definition(Callee("pair", (VERTEX,), None), {"a0": VERTEX}, generate_body, pure=True)
        return [mark_variants(f"def pair(a0: vertex) -> ({first_type}, {second_type}):", "def pair(a0):"), *lines]

    def generate_definition(self, callee, arguments, generate_body, measure="", pure=False):
        saved_scope = self.values, self.arrays, self.variables, self.callees
        self.values, self.arrays, self.variables = map(dict, (self.constants, {}, {}) if pure else saved_scope[:3])
        self.callees = [other for other in self.callees if not pure or other.name in self.pure_names]
        self.is_pure, self.result_type, self.cost = pure, callee.result, 0
        for name, type_ in arguments.items():
            if isinstance(type_, Callee):
                self.callees.append(type_._replace(name=name))
            else:
                (self.values if isinstance(type_, Type) else self.arrays)[name] = type_
        lines = generate_body()
        self.values, self.arrays, self.variables, self.callees = saved_scope
        self.pure_names |= {callee.name} if pure else set()
        ranges = ", ".join(type_.python_bounds if isinstance(type_, Type) else "None" for type_ in arguments.values())
        parameters = ", ".join(f"{name}: {_format_type(type_)}" for name, type_ in arguments.items())
        header = f"def {callee.name}({parameters}){f' -> {callee.result}' if callee.result else ''}{measure}:"
        result_bounds = callee.result and callee.result.python_bounds
        python_header = f"@typed([{ranges}], {result_bounds})\ndef {callee.name}({', '.join(arguments)}):"
        return [
            mark_variants(header, python_header + "".join(f"\n    global {name}" for name in self.globals)),
            *_indent_lines(lines),
        ]

    def generate_function(self, name):
        pure, result = self.draw_bool(0.5), None if self.draw_bool(0.15) else self.generate_type()
        parameter_types = [
            VERTEX,
            self.generate_type(),
            self.generate_type(),
            Callee("", (VERTEX,), BOOL),
            "array",
            *self.arrays.values(),
        ]
        arguments = {f"a{i}": self.choose_item(parameter_types) for i in range(self.random.randint(0, 3))}
        if self.draw_bool(0.2):
            arguments, result = {"a0": VERTEX}, BOOL
        callee = Callee(name, tuple(arguments.values()), result)
        lines = self.generate_definition(
            callee, arguments, lambda: self.generate_block(1, self.generate_return), pure=pure
        )
        self.callees.append(callee._replace(cost=self.cost + 2))
        return lines

    def generate_recursion(self, name):
        """Return a direct, mutual or lambda-mediated recursion, which may lack a measure or not terminate."""
        depth_type, type_, pure = Type("0", "3"), self.generate_type(), self.draw_bool(0.7)
        arguments, callee = {"t": depth_type, "a0": type_}, Callee(name, (depth_type, type_), type_)
        measure = self.choose_item(["", " decreases t"])
        style = self.choose_item(["direct", "twice", "mutual", "lambda"])
        helper_name = f"{name}_{style}"

        def generate_body():
            recursive_call = f"{helper_name if style == 'mutual' else name}(t - 1, {self.generate_typed(type_, 1)})"
            if style == "lambda":
                recursive_call = f"{helper_name}(lambda z: {name}(t - 1, z), a0)"
            lines = ["if t == 0:", f"    return {self.generate_typed(type_, 1)}"]
            lines += [
                _format_let("r", f"{recursive_call} - {name}(t // 2, a0)" if style == "twice" else recursive_call)
            ]
            self.values["r"] = None
            return [*lines, *self.generate_return()]

        lines = self.generate_definition(callee, arguments, generate_body, measure, pure)
        cost = self.cost * (8 if style == "twice" else 4)
        if style == "mutual":
            lines += self.generate_definition(
                callee._replace(name=helper_name), arguments, lambda: [f"return {name}(t, a0)"], measure
            )
        if style == "lambda":
            helper_arguments = {"then": Callee("", (type_,), type_), "a0": type_}
            lines += self.generate_definition(
                callee._replace(name=helper_name), helper_arguments, lambda: ["return then(a0)"]
            )
        self.callees.append(callee._replace(cost=cost))
        if self.draw_bool(3 * self.trap_probability):
            self.callees.append(nonterminating_callee := Callee(f"{name}_endless", (), BOOL))
            lines += self.generate_definition(
                nonterminating_callee, {}, lambda: [f"return not {nonterminating_callee.name}()"]
            )
        return lines

    def generate_main(self):
        calls = [self.generate_call(1) for _ in self.callees[:2]]
        pair_lines = [_format_let("p, q", "pair(k)"), _format_emit("p"), _format_emit("q")] if self.pair_types else []
        return [
            *(_format_emit(call) for call in calls if call),
            *pair_lines,
            *self.generate_block(2, self.generate_final_emits),
        ]

    def generate_final_emits(self):
        """Emit every variable, so that a wrong value in any of them changes the output."""
        return [
            _format_emit(self.generate_expression(3)),
            *map(_format_emit, self.values),
            *(_format_emit(f"sum({name})") for name in self.arrays),
        ]

    def generate_verify_block(self):
        if not self.draw_bool(0.25):
            return []
        conditions = ["len(output) > 1", "sum(x % 3 for x in output) != 1", "output[1] != 0", "k not in output"]
        conditions += [f"{name} % 2 == 0" for name in self.values]
        return [
            mark_variants("verify:", "def verify():"),
            f'    assert {self.choose_item(conditions)}, f"after {{len(output)}} values"',
        ]

    def generate_return(self):
        return [f"return {self.generate_typed(self.result_type, 2)}" if self.result_type else "return"]

    def generate_block(self, depth, generate_ending=list):
        saved_scope = [dict(table) for table in (self.values, self.arrays, self.variables)]
        lines = [
            line for _ in range(self.random.randint(1, 2 + depth)) for line in self.generate_statement(depth)
        ] + generate_ending()
        self.values, self.arrays, self.variables = saved_scope
        return lines or ["pass"]

    def generate_statement(self, depth):
        generators = [
            self.generate_declaration,
            self.generate_declaration,
            self.generate_assignment,
            self.generate_assignment,
            self.generate_guarded_exit,
        ]
        generators += [lambda: [_format_emit(self.generate_expression(2))]] * 2 * (not self.is_pure)
        generators += [lambda: [self.generate_call(1, allow_void=True) or "pass"]]
        if depth > 0:
            generators += [lambda: self.generate_if(depth - 1)]
        if depth > 0 and self.cost < COST_BUDGET and self.trip_count <= TYPICAL_N:
            generators += [lambda: self.generate_loop(depth - 1)] * 2
        return self.choose_item(generators)()

    def generate_declaration(self):
        name, type_ = self.make_fresh_name("x"), self.generate_type()
        kind = self.choose_item(["let", "typed", "var", "var", "bare", "array"])
        if kind == "array":
            array = self.choose_item(
                [
                    self.generate_array_type(type_),
                    *(array_type for array_type in self.arrays.values() if array_type != "array"),
                ]
            )
            value = self.draw_bool(0.4) and self.generate_typed(array.element, 1)
            self.arrays[name] = array
            return [_format_array(name, array, value)]
        value = (
            self.generate_expression(self.choose_item([0, 1, 2, 2])) if kind == "let" else self.generate_typed(type_, 2)
        )
        self.values[name] = None if kind == "let" else type_
        if kind in ("let", "typed"):
            return [
                _format_let(name, value)
                if kind == "let"
                else _format_variable(name, type_, value).replace("var", "let", 1)
            ]
        self.variables[name] = type_
        return [
            _format_variable(name, type_, value)
            if kind == "var"
            else mark_variants(f"var {name}: {type_}", f"{name} = {type_.lo}")
        ]

    def generate_assignment(self):
        arrays = {name: array_type for name, array_type in self.arrays.items() if array_type != "array"}
        if not self.variables and not arrays:
            return self.generate_declaration()
        name = self.choose_item([*self.variables, *arrays])
        type_ = arrays[name].element if name in arrays else self.variables[name]
        target = self.generate_subscript(name, 1) if name in arrays else name
        op, value = "", self.generate_typed(type_, 2)
        if name not in arrays and self.draw_bool(0.15):
            other_name = self.choose_item(list(self.variables))
            other_type = self.variables[other_name]
            other_value = _format_range_check(self.generate_typed(other_type, 0), other_type)
            return [f"{name}, {other_name} = {_format_range_check(value, type_)}, {other_value}"]
        if type_.lo != "1" and self.draw_bool(0.5):
            op, value = self.choose_item(
                [("//", "2"), ("%", "2"), (">>", self.generate_small_value(3, 1)), ("*", self.generate_typed(BOOL, 1))]
            )
            op, value = ("&", self.generate_small_value(9, 1)) if self.draw_bool(0.2) else (op, value)
        elif self.draw_bool(0.4):
            safe_operands = (
                {"+": f"({name} < {type_.hi})", "-": f"({name} > {type_.lo})"} if name not in arrays else {"+": "0"}
            )
            op, value = self.choose_item(
                [
                    *safe_operands.items(),
                    ("**", "1"),
                    ("<<", self.generate_small_value(self.draw_bool(5 * self.trap_probability), 0)),
                ]
            )
        check = "" if name in arrays else mark_variants("", f"; fit({name}, {type_.python_bounds})")
        return [f"{target} {op}= {value}{check}"]

    def generate_guarded_exit(self):
        if self.draw_bool(0.4):
            condition = self.generate_expression(1) + (
                "" if self.draw_bool(5 * self.trap_probability) else " or k <= n"
            )
            return [
                f"assert {condition}"
                + self.choose_item(["", ', "plain {text}"', ', f"{{{k}}} of {vertex(n)}, {k < n}"'])
            ]
        exits = (
            [["break"], ["continue"]] if self.in_loop else [self.generate_return()] if self.result_type else [["pass"]]
        )
        return [f"if {self.generate_expression(1)} % 3 == 1:", *_indent_lines(self.choose_item(exits))]

    def generate_if(self, depth):
        lines = []
        for keyword in ["if", *["elif"] * self.draw_bool(0.3)]:
            lines += [f"{keyword} {self.generate_expression(2)}:", *_indent_lines(self.generate_block(depth))]
        return lines + (["else:", *_indent_lines(self.generate_block(depth))] if self.draw_bool(0.5) else [])

    def generate_loop(self, depth):
        saved_scope = dict(self.values), self.trip_count, self.in_loop
        if self.draw_bool(0.7):
            lines = [f"for {self.generate_loop_header()}:"]
        else:
            name, type_ = self.make_fresh_name("w"), Type("0", "3")
            lines = [
                _format_variable(name, type_, "3"),
                f"while {name} > 0 and {self.generate_expression(1)} != 2:",
                f"    {name} -= 1",
            ]
            self.values[name] = saved_scope[0][name] = type_
            self.trip_count *= 3
        self.in_loop = True
        lines += _indent_lines(self.generate_block(depth))
        self.values, self.trip_count, self.in_loop = saved_scope
        return lines


class _CountingProgramGenerator(_ProgramGenerator):
    """Generates loops over vertices that only test edges, comparisons and pure calls, and add to counters."""

    def generate_top_level(self):
        self.predicate_calls, lines = [], []
        for index in range(self.random.randint(1, 3)):
            arguments = self.choose_item([{"v": VERTEX}, {"v": VERTEX}, {"t": Type("0", "3"), "v": VERTEX}])
            callee = Callee(f"f{index}", tuple(arguments.values()), BOOL)
            lines += self.generate_definition(callee, arguments, self.generate_predicate, pure=True)
            self.predicate_calls.append(
                f"{callee.name}({self.choose_item('0123') + ', ' if 't' in arguments else ''}{{}})"
            )
        return lines

    def generate_predicate(self):
        """Return a predicate body whose cost is uniform over `v`, takes two values, or takes many."""
        condition = self.choose_item(
            ["v % 3 == 0", "v > k", "edge(1, v)", "edge(v, n)", "tape(v) == 1", "degree(v) > k", "True"]
        )
        if self.draw_bool(4 * self.trap_probability):
            return [f"return {self.choose_item(['1 // (v - k) == 0', 'edge(v, v + 1)', 'v // k'])}"]
        interval = format_interval("1", "min(n, 4)")
        return self.choose_item(
            [
                [f"return {condition}"],
                [f"if {condition}:", "    return v % 2", "return edge(v, k) or v < 5"],
                [f"return {self.choose_item(['any', 'all'])}({self.generate_condition('u', 'v')} for u in {interval})"],
                [f"return sum(edge(u, v) for u in {format_interval('1', 'min(n, v % 5)')}) > 1"],
                [f"return log(v) % 2 == 0 and {condition}"],
            ]
        )

    def generate_literal(self, u, v):
        other = self.choose_item([v, v, v, "k", "1"])
        literals = [f"edge({u}, {other})", f"edge({other}, {u})"] * 2 + [
            call_template.format(u) for call_template in self.predicate_calls[-2:]
        ] * 2
        literals += [f"({u} {self.choose_item(COMPARISONS)} {other})", f"({other} {self.choose_item(COMPARISONS)} {u})"]
        literal = self.choose_item(literals)
        return f"(not {literal})" if self.draw_bool(0.25) else literal

    def generate_condition(self, u, v):
        operators = [self.choose_item([" and ", " and ", " or "]) for _ in range(self.choose_item([0, 0, 1, 1, 2]))]
        return self.generate_literal(u, v) + "".join(operator + self.generate_literal(u, v) for operator in operators)

    def generate_iterable(self, v):
        bounds = [(f"{v} + 1", "n"), ("1", f"{v} - 1"), ("1", "k"), ("k", "n"), (v, "k"), ("2", "n - 1"), ("1", "n")]
        if self.draw_bool(3 * self.trap_probability):
            return format_interval(*self.choose_item([("0", "n"), ("1", "n + 1")]))
        return "vertices" if self.draw_bool(0.5) else format_interval(*self.choose_item(bounds))

    def generate_counting_loop(self, v, index):
        iterable, condition = self.generate_iterable(v), self.generate_condition("u", v)
        term = self.choose_item([self.generate_literal("u", v), f"({self.generate_condition('u', v)})", "1", "3"])
        if self.draw_bool(0.6):
            name, clause = self.choose_item(["sum", "sum", "any", "all"]), f" if {condition}" * self.draw_bool(0.7)
            return [_format_emit(f"{name}({term} for u in {iterable}{clause})")]
        upper_bound = (
            "k"
            if self.draw_bool(4 * self.trap_probability)
            else self.choose_item(["3 * n", "3 * n", "2**64 * n", "2**200"])
        )
        type_, names = Type(self.choose_item(["0", "-n"]), upper_bound), [f"size{index}", f"hits{index}"]
        size_update, hits_update = (
            f"{name} += {{}}" + mark_variants("", f"; fit({name}, {type_.python_bounds})") for name in names
        )
        body = self.choose_item(
            [
                [f"if {condition}:", f"    {size_update.format(1)}", f"    {hits_update.format(term)}"],
                [
                    f"if {condition}:",
                    f"    {size_update.format(1)}",
                    f"    if {self.generate_literal('u', v)}:",
                    f"        {hits_update.format(1)}",
                ],
                [f"if {condition}:", f"    {size_update.format(2)}", "else:", f"    {hits_update.format(term)}"],
                [f"if {condition}:", "    continue", hits_update.format(term)],
                [size_update.format(term), f"if {condition}:", "    break"],
                [size_update.format(self.generate_literal("u", v)), hits_update.format(term)],
            ]
        )
        declarations = [_format_variable(name, type_, "0") for name in names]
        return [*declarations, f"for u in {iterable}:", *_indent_lines(body), *map(_format_emit, names)]

    def generate_main(self):
        outer_bounds = self.choose_item(
            [("1", "min(n, 2)"), ("max(1, n - 1)", "n"), ("k", "min(n, k + 2)"), ("min(n, 64)", "min(n, 65)")]
        )
        loops = [line for index in range(self.random.randint(1, 3)) for line in self.generate_counting_loop("v", index)]
        return [f"for v in {format_interval(*outer_bounds)}:", *_indent_lines(loops)]
