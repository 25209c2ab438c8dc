rules:
  - name: large-refunds
    tool_name_glob: refund
    when: args.amount > 500
    verdict: pending_approval
    message: Refunds over 500 need a person.
