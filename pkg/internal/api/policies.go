package api

func (r *router) policyRoutes() {}
