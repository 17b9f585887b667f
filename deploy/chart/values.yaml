# Install with:
#   helm upgrade --install tenant-portal deploy/chart -n portal-system -f values.yaml
# PostgreSQL, Redis and Keycloak are yours to provide. docs/operators/install.md has the steps.

image:
  repository: ""  # where you pushed the image that the Dockerfile builds
  tag: ""  # by default the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# Any setting of docs/operators/configuration.md that is no secret. PORTAL_URL and PORTAL_KEYCLOAK_URL are required.
settings: {}

# A Secret in the release's namespace, whose keys are settings: PORTAL_SECRET_KEY, PORTAL_DATABASE_URL,
# PORTAL_REDIS_URL, PORTAL_OIDC_CLIENT_SECRET, PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET and, if you use them,
# PORTAL_EMAIL_URL, PORTAL_METRICS_TOKEN and PORTAL_REDIS_SENTINEL_PASSWORD.
existingSecret: tenant-portal

# A ConfigMap that appears in /etc/tenant-portal, for the settings that end in _CA_FILE.
certificates: ""

# The site's own translations: a ConfigMap with a key such as `de.mo` for each locale. See docs/operators/languages.md.
catalogues:
  configMap: ""
  locales: []

listenAddress: 0.0.0.0  # "[::]" where pods have IPv6 addresses

web:
  replicas: 2
  processes: 2  # in each replica, with 8 threads each
  port: 8000
  resources:
    requests: {cpu: 200m, memory: 384Mi}
    limits: {memory: 1Gi}

# Terminals, followed logs and downloads. A proxy of your own must lead /streams/ to the Service tenant-portal-streams.
streams:
  replicas: 2
  port: 8001
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}

worker:
  replicas: 2
  processes: 4  # in each replica; together at least PORTAL_BULK_BATCHES + 2
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {memory: 2Gi}

beat:
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 384Mi}

watcher:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

# Runs only with PORTAL_CROWNLABS. The chart makes its certificate and secret.
webhook:
  replicas: 2
  port: 9443
  # The API server is set up to send the secret as a bearer token, so the webhook's address need not hold it.
  bearerToken: false
  # Required without that: the API server, as a NetworkPolicy's peers, such as [{ipBlock: {cidr: 192.0.2.0/28}}].
  allowFrom: []
  allowAnyone: false  # do without that policy, where you keep students' pods away by other means
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 512Mi}

# Runs only with the add-on apps and PORTAL_APPS_DOMAIN. See docs/operators/gateway.md.
gateway:
  replicas: 2
  port: 8080
  # With ingress.enabled, for every host one level below that domain. The certificate must be a wildcard.
  ingress:
    annotations: {}
    tlsSecret: tenant-portal-apps-tls
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}

migration:
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}

# For the host of PORTAL_URL. The controller ends TLS and must set X-Forwarded-Proto.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: tenant-portal-tls

# A ServiceMonitor and the alert rules, for the Prometheus Operator. Needs PORTAL_METRICS_TOKEN in the Secret.
monitoring:
  enabled: false
  labels: {}  # those that your Prometheus selects by

# Names of CRDs and other manifests that someone else installs, such as tenants.crownlabs.polito.it. `helm install` sees
# for itself which exist; `helm template` and Argo CD cannot, and would overwrite them.
leaveOut: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
