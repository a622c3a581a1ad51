# The Tibetan service: tibetan-spans serve. docs/service.md says how to build and run it.
FROM python:3.11-slim

# "service,neural" for a transformer model.
ARG EXTRAS=service
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir -c constraints.txt ".[${EXTRAS}]" "psycopg[binary]"

RUN useradd --create-home spans
USER spans
WORKDIR /home/spans

# A container's disk does not last, so reviews are taken only with TIBETAN_SPANS_DATABASE_URL.
# It starts only with TIBETAN_SPANS_TOKEN or TIBETAN_SPANS_BEHIND_GATEWAY.
ENV TIBETAN_SPANS_HOST=0.0.0.0
ENV TIBETAN_SPANS_PORT=8000
ENV TIBETAN_SPANS_EPHEMERAL=true
EXPOSE 8000
CMD ["tibetan-spans", "serve"]
