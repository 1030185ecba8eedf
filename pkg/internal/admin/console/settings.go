package console

import (
	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

func settingsPage(v *visit) error {
	channels := []client.NotificationChannel{{Channel: "slack"}, {Channel: "webhook"}}
	set, err := v.svc.NotificationChannels(v.ctx, v.who, control.Paging{})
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
	return show(v, "settings", "Settings", channels)
}

func setChannel(v *visit) error {
	name := v.Posted("channel")
	in := client.NotificationChange{
		URL: v.Posted(name + "Url"), Arguments: new(v.Posted(name+"Arguments") != ""), NewSecret: v.Posted("newSecret") != "",
	}
	channel, err := v.svc.SetNotificationChannel(v.ctx, v.who, name, in)
	if err != nil || channel.Secret == "" {
		return v.done("saved", err)
	}
	return show(v, "secret", "The webhook is set", revealed{
		"Signing secret", channel.Secret, "Your receiver checks each notification with it, by the Standard Webhooks scheme.", "settings",
	})
}

func testChannel(v *visit) error {
	_, err := v.svc.TestNotificationChannel(v.ctx, v.who, v.Posted("channel"))
	return v.done("delivered", err)
}

func removeChannel(v *visit) error {
	return v.done("removed", removed(v.svc.RemoveNotificationChannel(v.ctx, v.who, v.Posted("channel"))))
}
