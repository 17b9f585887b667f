"""What nobody may ask for in our namespaces without a grant, in CEL. docs/operators/admission.md gives the reasons.

A rule lists what an object asks for, and says which of that is allowed. `guards` makes policies of the rules.
"""

import json
from dataclasses import dataclass

from django.conf import settings

from core.kube import crownlabs, metadata

USERS = "users"  # in PORTAL_ADMISSION_EXEMPT, beside the rules' names


@dataclass(frozen=True)
class Rule:
    name: str  # as PORTAL_ADMISSION_EXEMPT has it
    asked: str  # a list of strings, from the object `IT`
    allowed: str  # a test of one such string, `x`
    message: str  # `{}` stands for what is refused, and `{key}` for that annotation of the namespace
    set_later: bool = False  # the cluster's own components add this to an object that exists
    valued: bool = False  # the strings are `key=value`, of which only the key is shown and exempted


def granted(key: str) -> str:
    return f"variables.granted[?'{key}'].orValue('')"


def _in_grant(key: str, value: str = "x") -> str:
    return f"{granted(key)}.split(',').exists(one, one == '*' || one == {value})"


def _each(path: str) -> str:
    return f"IT.spec.?{path.replace('.', '.?')}.orValue([])"


def _text(field: str) -> str:
    return f"[IT.spec.?{field}.orValue('')].filter(text, text != '')"


def _present(*fields: str) -> str:
    return f"{json.dumps(fields)}.filter(field, field in dyn(IT.spec))"


def _flat(items: str, inner: str) -> str:
    """Kubernetes 1.30 has no `flatten`. None of these strings may hold a space."""
    return f"({items}).map(item, ({inner}).join(' ')).join(' ').split(' ').filter(text, text != '')"


def _matches(*patterns: str) -> str:
    """A match costs by length, and an annotation can have 256 KiB. A text that is cut short matches no `$`."""
    any_of = json.dumps("|".join(f"^(?:{pattern})" for pattern in patterns))
    return f"(size(x) > 1000 ? x.substring(0, 1000) + ' ' : x).matches({any_of})"


_NOTES = "IT.?metadata.?annotations.orValue({})"
_ANNOTATIONS = f"{_NOTES}.map(key, key + '=' + {_NOTES}[key])"
# No controller acts on these beyond the object itself.
_PLAIN = (
    r"[^/=]+=",
    r"((kubectl|app)\.kubernetes\.io|(meta\.)?helm\.sh|argocd\.argoproj\.io|checksum|prometheus\.io)/",
    r"kubernetes\.io/(change-cause|description)=",
    r"([a-z]+\.)?tenant-portal/",
)
_REMOVE_NOTE = "The annotation {} could reach beyond this namespace. Remove it, or ask an admin to allow it."
_ASK = "or ask your teacher for a course that grants it."
_FORWARD = "reach it with `kubectl port-forward service/NAME 8080:PORT`."


def _amounts(holder: str) -> str:
    """The resources that it asks for more than 0 of."""
    limits, requests = (f"{holder}.?resources.?{side}.orValue({{}})" for side in ("limits", "requests"))
    return (
        f"{limits}.filter(name, {limits}[name] != '0')"
        f" + {requests}.filter(name, {requests}[name] != '0' && !(name in {limits} && {limits}[name] != '0'))"
    )


def _affinity_terms() -> str:
    lists = [
        _each(f"affinity.{side}.{strength}DuringSchedulingIgnoredDuringExecution") + term
        for side in ("podAffinity", "podAntiAffinity")
        for strength, term in (("required", ""), ("preferred", ".map(one, one.podAffinityTerm)"))
    ]
    return " + ".join(lists)


def pods() -> list[Rule]:
    containers = " + ".join(map(_each, ("containers", "initContainers", "ephemeralContainers")))
    own_tolerations = [
        "node.kubernetes.io/not-ready:NoExecute",
        "node.kubernetes.io/unreachable:NoExecute",
        "node.kubernetes.io/memory-pressure:NoSchedule",
    ]
    # `nfs` and `csi` have rules of their own.
    volumes = ["configMap", "secret", "emptyDir", "projected", "downwardAPI", "persistentVolumeClaim", "ephemeral"]
    volumes += ["image", "nfs", "csi"]
    volumes += ["hostPath"] if settings.PORTAL_POD_SECURITY == "privileged" else []
    plugins = (
        r"([^/=]*\.)?(cni\.cncf\.io|multus-cni\.io|projectcalico\.org|cilium\.io|antrea\.io|ovn\.org)/",
        r"([^/=]*\.)?(ovn\.kubernetes\.io|spidernet\.io|vpc\.amazonaws\.com|networking\.gke\.io|cdi\.k8s\.io)/",
        r"io\.(cilium|katacontainers|kubernetes\.cri-o)[./]",
    )
    devices = " || (variables.crownlabs && x.startsWith('devices.kubevirt.io/'))" if settings.PORTAL_CROWNLABS else ""
    resources = _flat(f"{containers} + [IT.spec]", _amounts("item"))
    # A starter is applied only once, so there a workload is let in, and its pods wait for the hours.
    waits = "(request.resource.resource != 'pods' && variables.home.startsWith('team-'))"
    return [
        Rule(
            "resources",
            resources,
            f"x in ['cpu', 'memory', 'ephemeral-storage'] || {_in_grant(metadata.RESOURCES)}{devices}",
            f"The quota of this namespace has no {{}}. Remove it from `resources`, {_ASK}",
        ),
        Rule(
            "gpu-hours",
            f"{granted(metadata.NO_HOURS_FOR)} == '' ? [] : {resources}",
            f"!{_in_grant(metadata.NO_HOURS_FOR)} || {waits}",
            f"Your GPU hours for this week are used up, so there is no {{}} until {{{metadata.NO_HOURS_UNTIL}}}. "
            "Remove it from `resources`, or ask your teacher for more hours.",
        ),
        Rule(
            "resource-claims",
            f"{_each('resourceClaims')}.map(claim, claim.name)",
            "false",
            "The resource claim {} is not offered, since no quota counts it. Ask for the device under `resources`.",
        ),
        Rule(
            "priority-classes",
            _text("priorityClassName"),
            "false",
            "The priority class {} is not offered: it could push out other people's pods. Remove `priorityClassName`.",
        ),
        Rule(
            "nodes",
            _text("nodeName"),
            "false",
            "A pod may not place itself on the node {}, past the scheduler. Use `nodeSelector` in place of `nodeName`.",
        ),
        Rule(
            "tolerations",
            f"{_each('tolerations')}"
            f".filter(one, !(one.?key.orValue('') + ':' + one.?effect.orValue('') in {json.dumps(own_tolerations)}))"
            ".map(one, one.?key.orValue('every taint'))",
            f"{_in_grant(metadata.TOLERATIONS)} || {_in_grant(metadata.RESOURCES)}",
            f"Tolerating {{}} is not granted here: such nodes are kept for others. Remove the toleration, {_ASK}",
        ),
        Rule(
            "affinity-namespaces",
            _flat(
                _affinity_terms(),
                "item.?namespaces.orValue([]) + (has(item.namespaceSelector) ? ['namespaceSelector'] : [])",
            ),
            "x == variables.home",
            "Pod affinity may not look into other namespaces ({}), since it could keep their pods off a node. "
            "Remove `namespaces` and `namespaceSelector`.",
        ),
        Rule(
            "schedulers",
            _text("schedulerName"),
            "x == 'default-scheduler'",
            "The scheduler {} is not offered, since it may follow other rules. Remove `schedulerName`.",
        ),
        Rule(
            "runtime-classes",
            _text("runtimeClassName"),
            "false",
            "The runtime class {} is not offered: it could open devices or nodes. Remove `runtimeClassName`.",
        ),
        Rule(
            "volume-types",
            _flat(_each("volumes"), "dyn(item).filter(key, key != 'name')"),
            f"x in {json.dumps(volumes)}",
            "A volume of type {} is not offered: it reaches storage outside this namespace. "
            "Use a PersistentVolumeClaim or `emptyDir`.",
        ),
        Rule(
            "csi-drivers",
            f"{_each('volumes')}.filter(one, has(one.csi)).map(one, one.csi.driver)",
            "false",
            "An inline volume of the driver {} could name anyone's data. Use a PersistentVolumeClaim.",
        ),
        # Not even a folder of one's own drive: that could be a link to someone else's.
        Rule(
            "nfs",
            f"{_each('volumes')}.filter(one, has(one.nfs)).map(one, one.nfs.server + ':' + one.nfs.path)",
            f"x == {granted(metadata.DRIVE)}",
            "The NFS share {} is not your drive. Give exactly the server and path of the Secret `mydrive-info`, "
            "with `subPath` for a folder, or use a PersistentVolumeClaim.",
        ),
        Rule(
            "pod-labels",
            f"IT.?metadata.?labels.orValue({{}}).filter(key, key == '{metadata.POOL}')",
            "variables.writer == 'portal'",
            "The label {} marks the portal's own lab servers. Remove it.",
        ),
        Rule("pod-annotations", _ANNOTATIONS, f"!{_matches(*plugins)}", _REMOVE_NOTE, set_later=True, valued=True),
    ]


def claims() -> list[Rule]:
    beta = f"{_NOTES}[?'volume.beta.kubernetes.io/storage-class']"  # where it is set, it wins over the field
    sources = "['dataSource', 'dataSourceRef'].filter(field, field in dyn(IT.spec)).map(field, dyn(IT.spec)[field])"
    mirrors = " || variables.writer == 'portal'" if crownlabs.has_mirrors() else ""  # `policies` confines those
    return [
        Rule(
            "volumes",
            _text("volumeName"),
            "false",
            "A claim may not pick the volume {}, which could hold someone else's data. Remove `volumeName`.",
            set_later=True,
        ),
        Rule(
            "claim-fields",
            _present("selector"),
            "false",
            "A claim's {} could pick a volume with someone else's data. Remove it, and a new volume is made.",
        ),
        Rule(
            "data-sources",
            f"{sources}.map(one, (one[?'namespace'].orValue(variables.home) == variables.home ? '' : "
            "one['namespace'] + '/') + one.kind + (one.apiGroup in [dyn(''), dyn(null)] ? '' : '.' + one.apiGroup))",
            f"x in ['PersistentVolumeClaim', 'VolumeSnapshot.snapshot.storage.k8s.io']{mirrors}",
            "The data source {} could copy someone else's data. Use a claim or a snapshot of this namespace.",
        ),
        # By now Kubernetes has filled in the default class, if there is one.
        Rule(
            "storage-classes",
            f"[{beta}.orValue(IT.spec.?storageClassName.orValue('(none)'))].map(name, name == '' ? '\"\"' : name)",
            f"x != '\"\"' && {_in_grant(metadata.STORAGE_CLASSES)}{mirrors}",
            "The storage class {} is not granted here. Set `storageClassName` to one that the annotation "
            f"`{metadata.STORAGE_CLASSES}` of this namespace lists, {_ASK}",
            set_later=True,
        ),
        Rule(
            "attributes-classes",
            _text("volumeAttributesClassName"),
            "false",
            "The attributes class {} is not offered, since no quota counts it. Remove `volumeAttributesClassName`.",
        ),
        Rule(
            "claim-annotations",
            _ANNOTATIONS,
            _matches(*_PLAIN, r"volume\.(alpha|beta)\.kubernetes\.io/storage-class="),
            _REMOVE_NOTE,
            set_later=True,
            valued=True,
        ),
    ]


def services() -> list[Rule]:
    harmless = (
        r"service\.(alpha\.)?kubernetes\.io/(tolerate-unready-endpoints|topology-mode|topology-aware-hints)=",
        r'cloud\.google\.com/neg=\{"ingress": ?true\}$',  # GKE adds it to every Service
    )
    counted = _in_grant(metadata.RESOURCES, "'services.' + x.lowerAscii() + 's'")
    return [
        Rule(
            "service-types",
            _text("type"),
            f"x == 'ClusterIP' || variables.writer == 'portal' || {counted}",  # the portal exposes pools' servers
            f"A Service of type {{}} is not offered here. Use the type ClusterIP, and {_FORWARD}",
        ),
        Rule(
            "load-balancer-fields",
            f"{_present('loadBalancerIP', 'loadBalancerClass')}.map(field, field + '=' + dyn(IT.spec)[field])",
            "variables.writer == 'portal'",
            "A Service may not set {}: it could take an address that is meant for others. Remove it.",
            valued=True,
        ),
        Rule(
            "service-annotations", _ANNOTATIONS, _matches(*_PLAIN, *harmless), _REMOVE_NOTE, set_later=True, valued=True
        ),
    ]


def ingresses() -> list[Rule]:
    ending, site_class = granted(metadata.INGRESS), granted(metadata.INGRESS_CLASS)
    options = (
        "rewrite-target|use-regex|app-root|(force-)?ssl-redirect|backend-protocol|affinity|session-cookie-name"
        "|proxy-(body-size|buffering|(connect|read|send)-timeout)"
    )
    # These values go into the proxy's configuration file, so they may hold nothing that ends a directive.
    harmless = (
        rf"nginx\.ingress\.kubernetes\.io/({options})=[-\w./$]*$",
        r"traefik\.ingress\.kubernetes\.io/router\.tls=",
        r"kubernetes\.io/ingress\.class=",
    )
    paths = "item.?http.?paths.orValue([])"
    return [
        Rule(
            "ingresses",
            "['Ingress']",
            f"{ending} != ''",
            f"An {{}} is not offered here, since no course of yours grants one. Make a Service, and {_FORWARD}",
        ),
        Rule(
            "hosts",
            f"{_each('rules')}.map(rule, rule.?host.orValue('(any)')) + "
            + _flat(_each("tls"), "item.?hosts.orValue([])"),
            f"{ending} == '*' || ({ending} != '' && x.endsWith({ending}))",
            f"The host {{}} is not yours. Give each rule a host that ends in `{{{metadata.INGRESS}}}`.",
        ),
        Rule(
            "ingress-classes",
            f"{_text('ingressClassName')} + {_NOTES}.filter(key, key == 'kubernetes.io/ingress.class')"
            f".map(key, {_NOTES}[key])",
            f"{site_class} == '' || x == {site_class}",
            f"The Ingress class {{}} is not offered. Use {{{metadata.INGRESS_CLASS}}}.",
        ),
        Rule(
            "backends",
            f"{_present('defaultBackend')} + "
            + _flat(_each("rules"), f"{paths}.filter(path, has(path.backend.resource)).map(path, 'resource')"),
            f"{ending} == '*'",
            "A backend of the form `{}` could take or serve what is meant for others. Name a Service in each rule.",
        ),
        Rule(
            "paths",
            _flat(_each("rules"), f"{paths}.map(path, path.?path.orValue('').replace(' ', '<space>'))"),
            _matches(r"[-\w./~%()|$*+?^:@=,\[\]]*$"),
            "The path {} could change the proxy's own configuration. Leave out spaces, quotes, braces, `;` and `#`.",
        ),
        Rule(
            "ingress-annotations", _ANNOTATIONS, _matches(*_PLAIN, *harmless), _REMOVE_NOTE, set_later=True, valued=True
        ),
    ]


def budgets() -> list[Rule]:
    """Whether `minAvailable` leaves room depends on the number of replicas, which can change."""
    return [
        Rule(
            "disruption-budgets",
            "[has(IT.spec.minAvailable) ? 'minAvailable: ' + string(IT.spec.minAvailable)"
            " : 'maxUnavailable: ' + string(IT.spec.?maxUnavailable.orValue(dyn(0)))]",
            _matches("maxUnavailable: 0*[1-9]", "minAvailable: 0%?$"),
            "A budget with `{}` could keep a node from being drained. Use `maxUnavailable: 1` or more.",
        )
    ]


def everything() -> list[Rule]:
    return [*pods(), *claims(), *services(), *ingresses(), *budgets()]
