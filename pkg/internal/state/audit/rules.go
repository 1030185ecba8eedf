package audit

// The rules of the refusals that are the gateway's own, and no policy's.
const (
	NoAccess         = "(no access)"
	UnknownSession   = "(unknown session)"
	ServerDisabled   = "(server disabled)"
	Pinned           = "(pinned)"
	NotReviewable    = "(not reviewable)"
	TooManyApprovals = "(too many approvals)"
	PlanCap          = "(plan cap)"
	GatewayError     = "(gateway error)"
	// UnknownAlias is that of a call to a bundle that names none of its servers.
	UnknownAlias = "(unknown alias)"
	// UnknownTask is that of a request for a task by an id that the gateway has not sealed for the grant.
	UnknownTask = "(unknown task)"
	// At a per-person server, NotConnected is that of a person who has no account connected, and
	// NotOwnKey that of a key that an admin made.
	NotConnected = "(not connected)"
	NotOwnKey    = "(not own key)"
	// Malformed is that of a request that could not be read, so its record has no method or tool.
	Malformed = "(malformed)"
	// NoCredit is free, whatever the plan charges for a refusal.
	NoCredit = "(no credit)"
)
