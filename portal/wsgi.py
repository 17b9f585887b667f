import os
import sys

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from core.kube import connection

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings.production")
application = get_wsgi_application()

# After each query a thread waits this long for the GIL while another computes, as in an import. The default is 5 ms.
sys.setswitchinterval(0.0005)

if "pools" in settings.PORTAL_ADDONS:  # a claim calls the cluster while a student waits
    connection.preload()
