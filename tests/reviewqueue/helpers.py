"""Queues and decisions for the tests of any package."""

from datetime import timedelta

from django.utils import timezone

from reviewqueue.claiming import claim
from reviewqueue.deciding import Answer, decide
from reviewqueue.enqueuing import add_feed, enqueue, queue_named
from reviewqueue.models import Case, Queue


def queue_of(run, name="main", **settings):
    Queue.objects.filter(pk=queue_named(name, by=None).pk).update(**settings)
    queue = Queue.objects.get(name=name)
    add_feed(run, queue, by=None)
    enqueue(run)
    return queue


def decide_next(queue, user, action="keep", labels=(), **more):
    case = claim(queue, user)
    return decide(case.pk, user, Answer(action, labels, lease=case.lease, **more))


def lapse_leases():
    Case.objects.exclude(holder=None).update(lease_until=timezone.now() - timedelta(seconds=1))
