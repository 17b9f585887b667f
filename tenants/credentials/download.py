"""A kubeconfig as a file, the same from a page and from the API."""

import yaml
from django.http import HttpResponse

from core.kube.kinds import Object
from core.views import attachment
from tenants.credentials import kubeconfig

MEDIA_TYPE = "application/yaml"


def as_download(config: Object) -> HttpResponse:
    return attachment(yaml.safe_dump(config, sort_keys=False), MEDIA_TYPE, kubeconfig.file_name())
