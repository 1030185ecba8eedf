package console

import (
	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

func settingsPage(req *request) error {
	channels := []client.NotificationChannel{{Channel: "slack"}, {Channel: "webhook"}}
	set, err := req.svc.NotificationChannels(req.ctx, req.who, control.Paging{})
	if err != nil {
		return err
	}
	for _, channel := range set.Items {
		for i := range channels {
			if channels[i].Channel == channel.Channel {
				channels[i] = channel
			}
		}
	}
	return show(req, "settings", "Settings", channels)
}

func setChannel(req *request) error {
	name := req.Posted("channel")
	in := client.NotificationChange{
		URL: req.Posted(name + "Url"), Arguments: new(req.Posted(name+"Arguments") != ""), NewSecret: req.Posted("newSecret") != "",
	}
	channel, err := req.svc.SetNotificationChannel(req.ctx, req.who, name, in)
	if err != nil || channel.Secret == "" {
		return req.done(saved(), err)
	}
	return show(req, "secret", "The webhook is set", shownSecret{
		"Signing secret", channel.Secret, "Your receiver checks each notification with it, by the Standard Webhooks scheme.", "settings",
	})
}

func testChannel(req *request) error {
	_, err := req.svc.TestNotificationChannel(req.ctx, req.who, req.Posted("channel"))
	return req.done(good("The test notification arrived."), err)
}

func removeChannel(req *request) error {
	return req.done(good("Removed."), checkRemoved(req.svc.RemoveNotificationChannel(req.ctx, req.who, req.Posted("channel"))))
}
