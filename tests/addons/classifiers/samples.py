"""Specs to start from."""


def spec(labels=None, *selectors, version=None, aggregated=None):
    """`version` is a comparison and a version."""
    made = {"classifierLabels": [{"key": key, "value": value} for key, value in (labels or {}).items()]}
    if version:
        made["kubernetesVersionConstraints"] = [{"comparison": version[0], "version": version[1]}]
    if selectors or aggregated:
        script = {"aggregatedClassification": aggregated} if aggregated else {}
        made["deployedResourceConstraint"] = {"resourceSelectors": list(selectors), **script}
    return made


def select(kind, group="", **more):
    return {"group": group, "version": "v1", "kind": kind, **more}


def where(key, operation, value=None):
    return {"key": key, "operation": operation} | ({} if value is None else {"value": value})


def lua(body):
    return f"function evaluate(given)\n  {body}\nend\n"
