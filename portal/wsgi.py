import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from core.kube import connection

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings.production")
application = get_wsgi_application()

if "pools" in settings.PORTAL_ADDONS:  # a claim calls the cluster while a student waits
    connection.preload()
