# From the root of the checkout: docker build --file deploy/docker/Dockerfile --tag sluice:0.1.0 .
FROM condaforge/miniforge3 AS build
ENV SLUICE_ENVIRONMENTS=/opt/sluice/environments
COPY . /source
# Of the environment, the program needs only the shared libraries and their data.
RUN /source/scripts/install /opt/sluice \
 && cd /opt/sluice/environments/environment-*/ \
 && rm -rf bin conda-meta include libexec lib/gcc x86_64-conda-linux-gnu \
 && find lib -name '*.a' -delete

FROM debian:stable-slim
COPY --from=build /opt/sluice /opt/sluice
RUN useradd --uid 10001 --user-group --home-dir /var/lib/sluice sluice \
 && install -d -o sluice -g sluice /var/lib/sluice /var/tmp/sluice /etc/sluice/keys /data
ENV PATH=/opt/sluice/bin:$PATH
USER 10001:10001
WORKDIR /data
EXPOSE 7450 7451 7452
ENTRYPOINT ["sluice"]
