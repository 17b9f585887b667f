# One image for every process. The Helm chart in deploy/chart has the other commands.
# BASE needs `python` 3.11 or newer with venv, `useradd`, `sh`, `find` and `grep`.
ARG BASE=python:3.11-slim

FROM $BASE AS build
RUN python -m venv /opt/portal
WORKDIR /source
COPY requirements.txt .
RUN /opt/portal/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/portal/bin/pip install --no-cache-dir --no-deps .

FROM $BASE
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp portal
COPY --from=build /opt/portal /opt/portal
ENV PATH=/opt/portal/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /tmp
EXPOSE 8000
CMD ["gunicorn", "--config=python:portal.gunicorn", "--bind=0.0.0.0:8000", "portal.wsgi"]
