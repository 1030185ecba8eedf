package api

func (r *router) billingRoutes() {}
