from portal.local.application import policy_settings


def test_the_users_policy_passes_through_but_none_of_their_servers():
    policy = {"PORTAL_CAP_CPU": "8", "PORTAL_NAMESPACE_LIMITS": "pods=5", "PORTAL_SITE_NAME": "Our lab"}
    wiring = ["DATABASE_URL", "REDIS_URL", "KUBECONFIG", "KEYCLOAK_URL", "CLUSTER_URL", "EMAIL_URL", "URL", "NAMESPACE"]
    others = {f"PORTAL_{name}": "production" for name in wiring} | {"KUBECONFIG": "production"}
    assert policy_settings(policy | others) == policy
