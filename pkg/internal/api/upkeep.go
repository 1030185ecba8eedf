package api

func (r *router) upkeepRoutes() {}
