package api

func (r *router) approvalRoutes() {}
