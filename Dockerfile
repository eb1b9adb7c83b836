FROM python:3.12-slim AS build

# EXTRAS=[gpu] adds torch with CUDA, at the release that the project is tested with.
ARG EXTRAS=""
COPY . /source
RUN python -m venv /opt/reviewmill \
    && /opt/reviewmill/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}"

FROM python:3.12-slim

COPY --from=build /opt/reviewmill /opt/reviewmill
RUN useradd --uid 10001 --create-home reviewmill
USER 10001
WORKDIR /home/reviewmill
ENV PATH=/opt/reviewmill/bin:$PATH

ENTRYPOINT ["reviewmill"]
CMD ["worker"]
