package notify

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/notice"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Announcer is a Destination that takes the daily summary, and posts on urgent changes. A pager is none.
type Announcer interface {
	ShowBulletin(ctx context.Context, to settings.Address, b *notice.Bulletin) error
}

// Bulletins reads what package summary has composed. It is needed only for an Announcer.
type Bulletins interface {
	Bulletin(ctx context.Context, id string) (*store.Bulletin, error)
}

// sendBulletin shows one route's edition of a bulletin, and reports whether the task is finished. The task can come
// twice, so the edition gets a thread, which says that it has been shown.
func (n *Notifier) sendBulletin(ctx context.Context, now time.Time, task store.Task) (bool, error) {
	announcer, takesBulletins := n.Destination.(Announcer)
	if !takesBulletins {
		return true, nil
	}
	id := task.Bulletin + " " + task.Channel
	thread, err := n.Store.Thread(ctx, id)
	if err != nil || thread.Revision > 0 {
		return err == nil, err
	}
	bulletin, err := n.Bulletins.Bulletin(ctx, task.Bulletin)
	if err != nil || bulletin == nil {
		return err == nil, err
	}
	at := slices.IndexFunc(bulletin.Slack, func(e store.Edition) bool { return e.Route() == task.Channel })
	if at < 0 {
		return true, nil
	}
	show := func(ctx context.Context, to settings.Address) error {
		return announcer.ShowBulletin(ctx, to, &bulletin.Slack[at].Bulletin)
	}
	return n.showForTask(ctx, now, task, show, func() error {
		return n.Store.SaveThread(ctx, id, store.Thread{Revision: 1}, now)
	})
}
