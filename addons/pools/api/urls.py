from django.urls import path

from addons.pools.api import views

_POOL = "workspaces/<str:name>/pools/<str:pool>/"

urlpatterns = [
    path("pools/", views.AllPools.as_view(), name="pools"),
    path("workspaces/<str:name>/pools/", views.PoolList.as_view(), name="workspace-pools"),
    path(_POOL, views.PoolDetail.as_view(), name="pool"),
    path(f"{_POOL}reset/", views.Reset.as_view(), name="pool-reset"),
    path(f"{_POOL}servers/", views.ServerList.as_view(), name="pool-servers"),
    path(f"{_POOL}claims/", views.NewClaim.as_view(), name="pool-claims"),
    path("workspaces/<str:name>/pool-budget/", views.BudgetDetail.as_view(), name="pool-budget"),
    path("claims/", views.ClaimList.as_view(), name="claims"),
    path("claims/<int:id>/", views.ClaimDetail.as_view(), name="claim"),
    path("allocate", views.allocation("").as_view(), name="allocate"),
    path("allocate/", views.allocation("WithSlash").as_view(), name="allocate-with-slash"),
]
