from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from addons.classifiers import crd, manifests, specs
from addons.classifiers.models import Classifier, ClassifierState
from addons.classifiers.services import label_owners
from core import names
from core.api.fields import Choice, Flag, Shape, Text, Time
from core.api.paging import ListQuery
from core.api.resources import SyncSerializer
from core.kube.kinds import Object


def _spec_field(name: str, **options: Any) -> serializers.Field:
    """A field of the spec, described by the CRD's schema. The services check it, as they do for every entry point."""

    @extend_schema_field(crd.spec_fields()[name])
    class SpecField(serializers.Field):
        def get_attribute(self, instance: Any) -> Any:
            return instance.spec.get(name, None if self.allow_null else [])

        def to_internal_value(self, data: Any) -> Any:
            return data

        def to_representation(self, value: Any) -> Any:
            return value

    return SpecField(**options)


class ClassifierSpecSerializer(Shape):
    classifierLabels = _spec_field(specs.LABELS)
    kubernetesVersionConstraints = _spec_field(specs.VERSIONS, required=False, allow_null=True)
    deployedResourceConstraint = _spec_field(specs.RESOURCES, required=False, allow_null=True)


class UnmanagedLabelSerializer(Shape):
    key = Text()
    failureMessage = Text()


class ClassifierStatusSerializer(Shape):
    state = Choice(ClassifierState.values)
    matches = Flag(allow_null=True, help_text="The last verdict, which a failed evaluation leaves as it was.")
    reason = Text()
    evaluatedAt = Time(source="evaluated_at", allow_null=True)
    managedLabels = serializers.SerializerMethodField(help_text="The keys that it owns.")
    unManagedLabels = serializers.SerializerMethodField(help_text="The keys that another classifier owns.")

    def get_managedLabels(self, row: Classifier) -> list[str]:
        return label_owners.split(row, self.context["held"])[0]

    @extend_schema_field(UnmanagedLabelSerializer(many=True))
    def get_unManagedLabels(self, row: Classifier) -> list[Object]:
        return manifests.unmanaged(label_owners.split(row, self.context["held"])[1])


class ClassifierSerializer(ClassifierSpecSerializer):
    name = Text(required=False, max_length=names.MAX_NAME, help_text="It cannot be changed.")
    status = ClassifierStatusSerializer(source="*", read_only=True)
    sync = SyncSerializer(source="*", read_only=True)


class NewClassifierSerializer(ClassifierSerializer):
    name = Text(max_length=names.MAX_NAME)


class ClassifierQuery(ListQuery):
    default_ordering = "name"
    searched = ("name",)


class ReadyMadeClassifierSerializer(ClassifierSpecSerializer):
    name = Text()
    title = Text()
    summary = Text()


class VerdictSerializer(Shape):
    matches = Flag()
    reason = Text()


class ClusterLabelSerializer(Shape):
    key = Text()
    value = Text()
    met = Flag(read_only=True, help_text="Whether the cluster has this label.")
    reason = Text(read_only=True)


class RequirementsSerializer(Shape):
    labels = ClusterLabelSerializer(many=True)
    met = Flag(read_only=True, help_text="Whether the cluster has them all.")
