"""The add-on base, tried through classifiers."""

from addons.classifiers.manifests import CLASSIFIER
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers
from core.actor import SHELL
from core.kube.client import Client
from core.kube.rest import KubeError
from core.sync import reconcilers
from tests.addons.classifiers.bench import Bench
from tests.addons.classifiers.samples import spec
from tests.factories import unique


def test_the_cluster_wins_a_conflict_even_if_our_write_fails_at_first(lab, monkeypatch):
    name, key, version = unique("both"), unique("key"), ("GreaterThan", "1.0.0")

    def failing(*_):
        raise KubeError("The cluster is busy or failing.", 500)

    with Bench(lab) as bench:
        bench.apply(**{name: spec({key: "old"})})
        classifiers.update(actor=SHELL, row=Classifier.objects.get(), spec=spec({key: "ours"}, version=version))
        lab.patch(CLASSIFIER, name, {"spec": spec({key: "theirs"})})
        with monkeypatch.context() as outage:
            outage.setattr(Client, "patch", failing)
            lab.attempt()
        lab.settle()
        assert bench.cr(name)["spec"] == spec({key: "theirs"}, version=version)


def test_a_cr_that_cannot_be_taken_in_holds_up_no_other(lab, monkeypatch):
    broken, sound, reconciler = unique("broken"), unique("sound"), reconcilers.of(Classifier.kind)
    adopt = reconciler.adopt
    monkeypatch.setattr(reconciler, "adopt", lambda cr: 1 / 0 if cr["metadata"]["name"] == broken else adopt(cr))
    with Bench(lab) as bench:
        for name in (broken, sound):
            bench.put(
                CLASSIFIER.path(), name, lab.labels, apiVersion=CLASSIFIER.api_version, kind="Classifier", spec=spec()
            )
        reconciler.resync(Client())
        assert [row.name for row in Classifier.objects.all()] == [sound]
