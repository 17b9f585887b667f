"""A kubeconfig as a file, the same from a page and from the API."""

import yaml
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from core.kube.kinds import Object
from tenants.credentials import kubeconfig

MEDIA_TYPE = "application/yaml"


def as_download(config: Object) -> HttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(True, kubeconfig.file_name()),
        "Cache-Control": "no-store",
    }
    return HttpResponse(yaml.safe_dump(config, sort_keys=False), content_type=MEDIA_TYPE, headers=headers)
