package audit

// NoCredit is the rule of a call refused because its tenant had no credit.
// Billing charges nothing for such a refusal.
const NoCredit = "(no credit)"
