# As python:*-slim: root, no entry point, Python and pip in /usr/local, and neither a compiler nor OpenMP.
ARG DEBIAN
FROM $DEBIAN
COPY local /usr/local
RUN rm -f /usr/local/lib/libgomp*
ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8
CMD ["python3"]

# Unlike it: a mirror may stand in for the package index and the hub, so trust the authorities that this machine does.
ARG HF_HUB_DISABLE_XET=0
COPY ca-certificates.crt /etc/ssl/certs/
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    HF_HUB_DISABLE_XET=$HF_HUB_DISABLE_XET PYTHONTZPATH=/usr/share/zoneinfo
