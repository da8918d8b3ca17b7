"""A tree as a PMML 4.4 `TreeModel`."""

import re
from collections.abc import Iterable

from sparkid3.core.data.matching import ignores_padding
from sparkid3.core.data.schema import TIME_KINDS, Feature, Kind
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.structure import FlatTree
from sparkid3.render.outline import depth_first
from sparkid3.render.pmml_times import time_fields
from sparkid3.render.xml_text import attribute_text, tag, text_tag
from sparkid3.version import __version__

# Times are days or seconds since 1970, because evaluators differ in how they parse times.
_DATA_TYPES: dict[Kind, str] = {
    "string": "string",
    "boolean": "boolean",
    "integer": "integer",
    "double": "double",
    "float": "double",
    "date": "integer",
    "timestamp": "double",
    "timestamp_ntz": "double",
}


def tree_pmml(flat: FlatTree) -> str:
    names = _Names([flat.label.name, *(feature.name for feature in flat.features)])
    fields = {index: _Field(flat.features[index], names) for index in flat.used}
    label = flat.label
    target = tag(
        "DataField",
        *(() if flat.numeric else (tag("Value", value=text) for text in _classes(flat))),
        name=label.name,
        optype="continuous" if flat.numeric else "categorical",
        dataType=_label_type(flat),
    )
    derived = [part for field in fields.values() for part in field.derived]
    model = tag(
        "TreeModel",
        tag(
            "MiningSchema",
            tag("MiningField", name=label.name, usageType="target"),
            *(tag("MiningField", name=field.feature.name) for field in fields.values()),
        ),
        tag("Output", *_outputs(flat, names)),
        *([tag("LocalTransformations", *derived)] if derived else []),
        *_nodes(flat, fields),
        functionName="regression" if flat.numeric else "classification",
        algorithmName="ID3",
        splitCharacteristic="multiSplit",
        # Together these stop a row at the node that has no branch for its value.
        missingValueStrategy="none",
        noTrueChildStrategy="returnLastPrediction",
    )
    inputs = [field.declaration() for field in fields.values()]
    document = tag(
        "PMML",
        tag("Header", tag("Application", name="sparkid3", version=__version__)),
        tag("DataDictionary", target, *inputs, numberOfFields=len(inputs) + 1),
        model,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}'


def _label_type(flat: FlatTree) -> str:
    if flat.numeric:
        return "double"
    return "string" if flat.label.kind in TIME_KINDS else _DATA_TYPES[flat.label.kind]


def _classes(flat: FlatTree) -> list[str]:
    spell = flat.label.text if flat.label.kind in TIME_KINDS else lambda c: _value(flat.label, c)
    return [spell(code) for code in range(1, flat.label.width)]


def _outputs(flat: FlatTree, names: _Names) -> list[str]:
    def output(name: str, feature: str, data_type: str, **more: str) -> str:
        optype = "continuous" if feature == "probability" or flat.numeric else "categorical"
        optype = "categorical" if feature == "entityId" else optype
        attributes = {"optype": optype, "dataType": data_type, "feature": feature, **more}
        return tag("OutputField", name=names.new(name), **attributes)

    classes = [] if flat.numeric else _classes(flat)
    return [
        output("prediction", "predictedValue", _label_type(flat)),
        *(output(f"probability_{text}", "probability", "double", value=text) for text in classes),
        output("leaf", "entityId", "string"),
    ]


def _nodes(flat: FlatTree, fields: dict[int, _Field]) -> list[str]:
    """The lines of the nested `Node`s, written without recursion so that any depth will do."""
    lines, classes, still_open = [], _classes(flat), 0
    tested, parents = flat.feature.tolist(), flat.parent.tolist()
    for node in depth_first(flat, flat.n_nodes):
        depth, counts = int(flat.depths[node]), flat.counts[node].tolist()
        lines += ["</Node>"] * (still_open - depth)
        still_open = depth + 1
        score = float(flat.numeric.means[node]) if flat.numeric else classes[flat.prediction[node]]
        lines.append(f"<Node{attribute_text(id=node, score=score, recordCount=sum(counts))}>")
        field = fields[tested[parents[node]]] if node else None
        lines.append(field.predicate(flat.condition(node)) if field else "<True/>")
        if not flat.numeric:
            shares = flat.probabilities[node].tolist()
            lines += [
                tag("ScoreDistribution", value=text, recordCount=count, probability=share)
                for text, count, share in zip(classes, counts, shares, strict=True)
            ]
    return lines + ["</Node>"] * still_open


class _Names:
    """Names for derived and output fields, which must not clash with any column's."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)

    def new(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name


class _Field:
    """One input column: its declaration, the fields derived from it, and its predicates."""

    def __init__(self, feature: Feature, names: _Names) -> None:
        self.feature, self._names = feature, names
        self.derived: list[str] = []
        self.compared = feature.name
        if feature.from_string:
            self.compared, self.derived = time_fields(feature, names.new)
        self.trimmed = self.compared
        if ignores_padding(feature):
            self.trimmed = self._derive("trimBlanks", self.compared)
        self.lowered = self.trimmed
        if feature.folded_codes:
            self.lowered = self._derive("lowercase", self.trimmed)

    def _derive(self, function: str, source: str) -> str:
        """Add a field that applies a function of strings to `source`, and return its name."""
        name = self._names.new(f"{function}({self.feature.name})")
        # The function may refuse a missing value. Predicates test for one by the column itself.
        formula = tag("Apply", tag("FieldRef", field=source), function=function, mapMissingTo="-")
        kind = {"optype": "categorical", "dataType": "string"}
        self.derived.append(tag("DerivedField", formula, name=name, **kind))
        return name

    def declaration(self) -> str:
        feature = self.feature
        kind = "string" if feature.from_string else _DATA_TYPES[feature.kind]
        # Some evaluators hold integers in 32 bits, and others match doubles only if continuous.
        if feature.kind == "integer" and (feature.ordered or (abs(feature.values) >= 2**31).any()):
            kind = "double"
        optype = "categorical" if kind in ("string", "boolean") else "continuous"
        nan = [tag("Value", value="NaN", property="missing")] if kind == "double" else []
        return tag("DataField", *nan, name=feature.name, optype=optype, dataType=kind)

    def predicate(self, condition: Condition) -> str:
        def simple(operator: str, **value: str) -> str:
            return tag("SimplePredicate", field=self.compared, operator=operator, **value)

        if condition.codes == () and not condition.excluded:
            return simple("isMissing")
        tests = [
            simple(operator, value=_value(self.feature, code))
            for operator, code in (
                ("greaterThan", condition.above),
                ("lessOrEqual", condition.at_most),
            )
            if code is not None
        ]
        if condition.codes:
            tests = [self._listed(condition.codes, condition.excluded)]
        if condition.missing:
            present = _joined("and", tests) if tests else simple("isNotMissing")
            return _joined("or", [simple("isMissing"), present])
        # Some evaluators compare a missing value as if it were one more value.
        return _joined("and", [simple("isNotMissing"), *tests])

    def _listed(self, codes: tuple[int, ...], excluded: bool) -> str:
        feature = self.feature
        texts = [_value(feature, code) for code in codes]
        folded = [text.lower() for text in texts if text.lower() in feature.folded_codes]
        tests = self._among(self.trimmed, texts, excluded)
        tests += self._among(self.lowered, folded, excluded)
        return _joined("and" if excluded else "or", tests)

    def _among(self, field: str, texts: list[str], excluded: bool) -> list[str]:
        """Only plain words go in an `Array`, since evaluators differ on its quoting."""
        is_text = self.feature.kind == "string"
        plain = [text for text in texts if is_text and re.fullmatch(r"[\w.+-]+", text)]
        plain = plain if len(plain) > 1 else []
        operator, in_array = "notEqual" if excluded else "equal", set(plain)
        tests = [
            tag("SimplePredicate", field=field, operator=operator, value=text)
            for text in texts
            if text not in in_array
        ]
        if plain:
            array = text_tag("Array", " ".join(plain), n=len(plain), type="string")
            operator = "isNotIn" if excluded else "isIn"
            tests.append(tag("SimpleSetPredicate", array, field=field, booleanOperator=operator))
        return tests


def _value(feature: Feature, code: int) -> str:
    stored = feature.values[code - 1 : code].item()
    if feature.kind == "boolean":
        return "true" if stored else "false"
    if feature.kind in ("timestamp", "timestamp_ntz"):
        return repr(stored / 10**6)
    return repr(stored).replace("inf", "INF") if isinstance(stored, float) else str(stored)


def _joined(operator: str, tests: list[str]) -> str:
    return tag("CompoundPredicate", *tests, booleanOperator=operator) if tests[1:] else tests[0]
