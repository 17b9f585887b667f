from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ClassifiersConfig(AppConfig):
    name = "addons.classifiers"

    def ready(self) -> None:
        from addons import hooks
        from addons.classifiers import crd, demo, manifests
        from addons.classifiers.reconciler import ClassifierReconciler
        from addons.classifiers.services import requirements
        from core.sync import reconcilers

        reconcilers.register(ClassifierReconciler())
        hooks.admin_links.append(hooks.Link("classifiers", "list-check", _("Classifiers")))
        hooks.workspace_tabs.append(hooks.Link("requirements", "cpu", _("Requirements")))
        hooks.workspace_notices.append("addons/classifiers/notice.html")
        hooks.manifests.append(lambda: [crd.classifier(), crd.report(), manifests.cluster()])
        hooks.rights.append(manifests.rights)
        hooks.requirements.append(requirements.unmet)
        hooks.demo_data.append(demo.load)
