# Learnt from the traffic of shop: 106 calls by 2 grants, from 2026-03-02 09:00Z to 2026-03-07 09:01Z.
#
# Warning: These tools had fewer than 10 calls, so their rules rest on little: "delete_file".
#
version: "1"
# Whatever is not named below was not used, and is refused.
default: deny
# These values go on being kept, so that later calls can be replayed and learnt from.
record: [args]
all_tools:
  # Kept from "/all_tools" of policy main.
  rate_limit: {max: 600, window: hour}
tools:
  # 1 call by 1 grant, at 2026-03-07 09:01Z.
  delete_file:
    # A person is asked, as by "/tools/delete_*" of policy main.
    action: require_approval
    reason: Deleting needs a person.
    require:
      # In the one call, args.path was under this folder.
      - {conditions: [{path: args.path, op: under, value: [/srv/site/tmp]}]}
    # The peak of one grant was 1 call in the minute from 2026-03-07 09:01Z. No learnt limit is below 5.
    rate_limit: 5/minute
    limits:
      # The peak of one grant was 1 call in the day from 2026-03-07 00:00Z. No learnt limit is below 5.
      - {counter: delete_file-day, window: day, max: 5}
  # 15 calls by 1 grant, from 2026-03-02 09:00Z to 2026-03-06 09:01Z.
  fetch:
    require:
      # In all 15 calls, args.raw was false.
      - {conditions: [{path: args.raw, op: eq, value: false}]}
      # In all 15 calls, args.url was a URL on this host.
      - {conditions: [{path: args.url, op: host_in, value: [docs.example.com]}]}
    # The peak of one grant was 3 calls in the minute from 2026-03-02 09:00Z. The limit is twice that.
    rate_limit: 6/minute
    limits:
      # The peak of one grant was 3 calls in the day from 2026-03-02 00:00Z. The limit is twice that.
      - {counter: fetch-day, window: day, max: 6}
  # 75 calls by 2 grants, from 2026-03-02 09:00Z to 2026-03-06 09:01Z.
  read_file:
    require:
      # In all 75 calls, args.path was under one of these folders.
      - {conditions: [{path: args.path, op: under, value: [/srv/docs, /srv/site/src]}]}
    # The peak of one grant was 16 calls in the minute from 2026-03-06 09:01Z. The limit is twice that.
    rate_limit: 32/minute
    limits:
      # The peak of one grant was 16 calls in the day from 2026-03-06 00:00Z. The limit is twice that.
      - {counter: read_file-day, window: day, max: 32}
  # 10 calls by 1 grant, from 2026-03-02 09:00Z to 2026-03-06 09:01Z.
  refund:
    require:
      # In all 10 calls, args.amount was from 11.5 to 12.5. The range reaches from 0 to twice as far, rounded
      # up.
      - {conditions: [{path: args.amount, op: gte, value: 0}, {path: args.amount, op: lte, value: 25}]}
      # In all 10 calls, args.currency had this value.
      - {conditions: [{path: args.currency, op: in, value: [eur]}]}
    approve_if:
      # Kept from "/tools/refund" of policy main.
      - {conditions: [{path: args.amount, op: gt, value: 100, if_absent: true}]}
    # The peak of one grant was 2 calls in the minute from 2026-03-02 09:00Z. No learnt limit is below 5.
    rate_limit: 5/minute
    limits:
      # The peak of one grant was 2 calls in the day from 2026-03-02 00:00Z. No learnt limit is below 5.
      - {counter: refund-day, window: day, max: 5}
prompts:
  allow:
    # 5 calls by 1 grant, from 2026-03-02 09:00Z to 2026-03-06 09:01Z.
    - review
