"""What the tests of rule models share."""

import numpy as np


def holds(rule, data):
    """Whether each row of a Polars frame meets `rule`, in plain Python."""

    def passes(part, value):
        if value is None or value != value:
            return part.missing
        match part.op:
            case "<":
                return value < part.value
            case ">=":
                return value >= part.value
            case "in" | "not in":
                return (value in part.value) == (part.op == "in")
        return part.op == "is not missing"

    each = [[passes(part, value) for value in data[part.feature]] for part in rule.conditions]
    return np.all(each, axis=0)
