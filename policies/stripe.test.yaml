cases:
  - { name: reading, tool: list_customers, expect: allow }
  - { name: a refund of 100.00, tool: create_refund, args: { payment_intent: pi_1, amount: 10000 }, expect: allow }
  - { name: a cent more, tool: create_refund, args: { payment_intent: pi_1, amount: 10001 }, expect: deny, rule: /tools/create_refund/deny_if/args.amount-gt }
  - { name: no amount is a full refund, tool: create_refund, args: { payment_intent: pi_1 }, expect: deny, message: full refund }
  - { name: so is null, tool: create_refund, args: { payment_intent: pi_1, amount: null }, expect: deny }
  - { name: and so may be zero, tool: create_refund, args: { payment_intent: pi_1, amount: 0 }, expect: deny }
  - { name: an amount in a string, tool: create_refund, args: { payment_intent: pi_1, amount: "99999" }, expect: deny }
  - { name: a second amount, tool: create_refund, args: { payment_intent: pi_1, amount: 1, Amount: 99999 }, expect: deny }
  - { name: a negative amount, tool: create_refund, args: { payment_intent: pi_1, amount: -5000 }, expect: deny }
  - { name: the generic API tool could refund anything, tool: stripe_api_execute, args: { stripe_api_operation_id: PostRefunds, parameters: { amount: 99999 } }, expect: deny, rule: (hidden), listed: false }
  - { name: a coupon gives money away too, tool: create_coupon, args: { name: free, percent_off: 100 }, expect: approval }
  - name: 500.00 a day across all agents
    steps:
      - { tool: create_refund, args: { payment_intent: pi_1, amount: 10000 }, times: 3, grant: ann, expect: allow }
      - { tool: create_refund, args: { payment_intent: pi_2, amount: 10000 }, times: 2, grant: bob, expect: allow }
      - { tool: create_refund, args: { payment_intent: pi_3, amount: 1 }, grant: cy, expect: limited, message: "500.00" }
      - { tool: create_refund, args: { payment_intent: pi_3, amount: 1 }, grant: cy, after: 1d, expect: allow }
  - name: three a day for each payment
    steps:
      - { tool: create_refund, args: { payment_intent: pi_1, amount: 100 }, times: 3, expect: allow }
      - { tool: create_refund, args: { payment_intent: pi_1, amount: 100 }, grant: another, expect: limited }
      - { tool: create_refund, args: { payment_intent: pi_2, amount: 100 }, expect: allow }
