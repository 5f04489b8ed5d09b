version: 1
mounts: {depot: config.yaml, books: ledger.yaml}
read_only: true
