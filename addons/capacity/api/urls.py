from django.urls import path

from addons.capacity.api import views

POOLS, BATCH = "capacity/nodepools/", "capacity/clustercapacityproviders/"

urlpatterns = [
    path("capacity/", views.Capacity.as_view(), name="capacity"),
    path("capacity/fit/", views.LabFit.as_view(), name="capacity-fit"),
    path("capacity/plan/", views.NodePlan.as_view(), name="capacity-plan"),
    path(POOLS, views.NodePoolList.as_view(), name="node-pools"),
    path(f"{POOLS}<name>/", views.NodePoolDetail.as_view(), name="node-pool"),
    path(f"{POOLS}<name>/recommendation/", views.NodePoolRecommendation.as_view(), name="node-pool-recommendation"),
    path(f"{POOLS}<name>/withdraw/", views.NodePoolWithdrawal.as_view(), name="node-pool-withdraw"),
    path(BATCH, views.BatchList.as_view(), name="batch-capacities"),
    path(f"{BATCH}<name>/", views.BatchDetail.as_view(), name="batch-capacity"),
    path(f"{BATCH}<name>/split/", views.TaskSplit.as_view(), name="batch-capacity-split"),
    path(f"{BATCH}<name>/withdraw/", views.BatchWithdrawal.as_view(), name="batch-capacity-withdraw"),
]
