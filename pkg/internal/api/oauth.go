package api

func (r *router) oauthRoutes() {}
