package api

func (r *router) catalogRoutes() {}
