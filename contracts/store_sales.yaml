# yaml-language-server: $schema=../contract.schema.json

# A Spark job writes each day as several parts, and then _SUCCESS. They become visible together, or not at all.
dataset: store_sales
source:
  business_date: 'dt={yyyy}-{MM}-{dd}'
  # Leave settle out for a real feed: its default gives a marker that is copied first a minute to be caught up with.
  batch: { complete: _SUCCESS, settle: 0s }
columns:
  - { name: day, type: date, from: business_date }
  - { name: store, type: string, required: true, unique: true }
  - { name: amount, type: 'decimal(12,2)', required: true }
write:
  mode: replace_date
  partition_by: [day]
