"""Tests of the whole system from outside: real web server, workers, watcher, Redis, cluster and Keycloak."""
