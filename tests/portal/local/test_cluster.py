import pytest

from core.kube.crownlabs import FINALIZER
from portal.local.errors import StackError
from portal.local.stack import Options, Stack
from tenants.manifests import TENANT
from tests.factories import unique


def test_the_stack_refuses_a_cluster_that_crownlabs_runs(lab, server_folder):
    name = unique("theirs")
    theirs = lab.tenant_file(name)
    theirs["metadata"]["finalizers"] = [FINALIZER]
    lab.cluster.post(TENANT.path(), theirs)
    stack = Stack(server_folder("refused"), Options(keycloak=False, kubeconfig=lab.cluster.admin_kubeconfig))
    try:
        with pytest.raises(StackError, match="CrownLabs runs at"):
            stack.start()
    finally:
        stack.stop()
        lab.patch(TENANT, name, {"metadata": {"finalizers": None}})
