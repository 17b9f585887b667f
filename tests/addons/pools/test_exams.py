"""A lab server while its holder sits an exclusive exam."""

from datetime import timedelta

import pytest
from django.utils import timezone

from addons.pools import kinds
from addons.pools.models import Claim, Pool
from addons.pools.services import claims
from core.actor import SHELL
from core.errors import Forbidden
from core.kube.kinds import POD, annotations_of, labels_of, uid_of
from tenants import exams
from tenants.keys import services as keys
from tests.factories import actor_of, make_key


def test_a_server_is_closed_for_an_exam_and_comes_back_the_same(course):
    ada = course.person()
    keys.add(actor=SHELL, tenant=ada.tenant, key=make_key())
    course.open(standingBy=1, max=1)
    course.warm()
    held = claims.claim(actor=actor_of(ada), pool=Pool.objects.get())

    def server():
        course.lab.settle()
        pod = course.get(POD, held.server_name)
        return uid_of(pod), kinds.CLAIMED in labels_of(pod), kinds.AUTHORIZED_KEYS in annotations_of(pod)

    uid, *before = server()
    until = timezone.now().replace(microsecond=0) + timedelta(hours=8)
    exams.store({ada.tenant: ("team-exam", until)})
    assert before == [True, True] and server() == (uid, False, False)
    assert Claim.objects.get().expires_at == until + timedelta(minutes=30)
    with pytest.raises(Forbidden, match="while you sit an exam"):
        claims.claim(actor=actor_of(ada), pool=Pool.objects.get())

    exams.store({ada.tenant: ("", None)})
    assert server() == (uid, True, True)
