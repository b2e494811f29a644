package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/settings"
)

// BulletinKind says which sort of bulletin some news waits for.
type BulletinKind string

// The kinds of bulletin. Each is the "kind" attribute of its email.
const (
	DailyBulletin  BulletinKind = "summary"
	UrgentBulletin BulletinKind = "change"
)

// NewsKind names the part of a bulletin that some news goes in.
type NewsKind string

// The kinds of news. An open finding is not stored as news, since every summary tells of it again.
const (
	LossNews    NewsKind = "loss"
	FindingNews NewsKind = "finding"
	DenialNews  NewsKind = "denial"
	UnreadNews  NewsKind = "unread"
)

// News is what one review found on one subject, worded, while it waits for a bulletin.
type News struct {
	ID      string    `json:"id"`
	Kind    NewsKind  `json:"kind"`
	Account string    `json:"account"`
	Owner   string    `json:"owner,omitempty"`
	Time    time.Time `json:"time"`
	// News with one Group makes one entry, as when a deploy changes many holders. The highest Rank comes first.
	Group string `json:"group"`
	Rank  int    `json:"rank"`
	notice.Entry
	MoreLines int `json:"more_lines,omitempty"`
}

type newsItem struct {
	header
	News
}

// toldItem names the calls and denials behind some news, so that no later review takes them for new.
type toldItem struct {
	header
	Subject fact.Subject `json:"subject"`
	News    string       `json:"news"`
	Keys    []string     `json:"keys"`
}

// bulletinRetention is how long news waits, and a bulletin is kept. It is longer than a dead letter lasts.
const bulletinRetention = 30 * 24 * time.Hour

func newsKey(kind BulletinKind, id string) Key { return Key{NewsItems.key(string(kind)), id} }

func toldKey(subject fact.Subject) string { return NewsItems.key("told", subject.String()) }

// Told returns the keys of a subject's news, as far back as a time at least.
func (s *Store) Told(ctx context.Context, subject fact.Subject, since time.Time) (map[string]bool, error) {
	items, err := query[toldItem](ctx, s, Query{PK: toldKey(subject), From: stamp(since)})
	told := map[string]bool{}
	for _, it := range items {
		for _, key := range it.Keys {
			told[key] = true
		}
	}
	return told, err
}

// Tell puts news on a subject in the next bulletin of a kind. The same transaction records its keys as told, and for
// urgent news writes the task that posts it.
func (c *Commit) Tell(kind BulletinKind, subject fact.Subject, news News, keys []string) {
	waiting := header{Key: newsKey(kind, news.ID), Format: Format}.until(c.now.Add(bulletinRetention))
	told := at(toldKey(subject), join(stamp(c.now), news.ID)).until(c.expiry())
	writes := []Write{put(&newsItem{waiting, news}), put(&toldItem{told, subject, news.ID, keys})}
	if kind == UrgentBulletin {
		writes = append(writes, Task{Kind: UrgentPost, Due: c.now, Account: NewsLane, Bulletin: news.ID}.put())
	}
	c.add(phaseFindings, writes...)
}

// LastBulletin is the latest bulletin of a kind, with the ids of the news that went into it. That news is deleted
// afterwards, in other transactions. If those fail, this is how the next bulletin knows to leave it out.
type LastBulletin struct {
	ID    string
	Taken []string
}

type lastBulletinItem struct {
	header
	ID   string `json:"id"`
	Data []byte `json:"data"`
}

func lastBulletinKey(kind BulletinKind) Key { return Key{NewsItems.key("last"), string(kind)} }

// LastBulletin returns the zero value if there has been none.
func (s *Store) LastBulletin(ctx context.Context, kind BulletinKind) (LastBulletin, error) {
	it, found, err := get[lastBulletinItem](ctx, s, lastBulletinKey(kind))
	last := LastBulletin{ID: it.ID}
	if found {
		err = unpack([][]byte{it.Data}, &last.Taken)
	}
	return last, err
}

// MaxNews is the most news that goes into one bulletin. Its ids, packed, fit one item.
const MaxNews = 20_000

// WaitingNews returns up to MaxNews of the news that waits for a kind of bulletin.
func (s *Store) WaitingNews(ctx context.Context, kind BulletinKind) ([]News, error) {
	items, err := query[newsItem](ctx, s, Query{PK: newsKey(kind, "").PK, Limit: MaxNews})
	news := make([]News, len(items))
	for i, it := range items {
		news[i] = it.News
	}
	return news, err
}

// Forget deletes news that an earlier bulletin took, before the record of that is replaced.
func (c *Commit) Forget(kind BulletinKind, id string) {
	c.add(phasePointers, Write{Key: newsKey(kind, id), Delete: true})
}

// Bulletin is one summary or urgent post, as each of its readers gets it.
type Bulletin struct {
	ID   string       `json:"id"`
	Kind BulletinKind `json:"kind"`
	// Email is nil if nothing is for email.
	Email *notice.Bulletin `json:"email,omitempty"`
	Slack []Edition        `json:"slack,omitempty"`
}

// Edition is what one Slack channel gets of a bulletin.
type Edition struct {
	Address settings.Address `json:"address"`
	notice.Bulletin
}

// Route is the edition's address as one string, like a Thread's.
func (e Edition) Route() string {
	return Thread{Secret: e.Address.Secret, Channel: e.Address.Channel}.Route()
}

// IsEmpty reports whether nobody gets anything.
func (b *Bulletin) IsEmpty() bool { return b.Email == nil && len(b.Slack) == 0 }

// Issue stores a bulletin, the task that sends it and the ids of the news that it took, in one transaction, and then
// deletes that news. It returns the task, which is not written for an empty bulletin.
func (c *Commit) Issue(b *Bulletin, taken []string) Task {
	last := header{Key: lastBulletinKey(b.Kind), Format: Format}
	writes := []Write{put(&lastBulletinItem{last, b.ID, slices.Concat(pack(taken)...)})}
	send := Task{Kind: Send, Due: c.now.Add(Tick), Account: NewsLane, Bulletin: b.ID}
	if !b.IsEmpty() {
		for n, chunk := range pack(b) {
			head := at(Bulletins.key(b.ID), chunkKey("bulletin", n)).until(c.now.Add(bulletinRetention))
			writes = append(writes, put(&chunkItem{head, chunk}))
		}
		writes = append(writes, send.put())
	}
	c.add(phaseFindings, writes...)
	for _, id := range taken {
		c.add(phaseCheckpoints, Write{Key: newsKey(b.Kind, id), Delete: true})
	}
	return send
}

// Bulletin returns a stored bulletin, or nil if it has expired.
func (s *Store) Bulletin(ctx context.Context, id string) (*Bulletin, error) {
	items, err := query[chunkItem](ctx, s, Query{PK: Bulletins.key(id)})
	if err != nil || len(items) == 0 {
		return nil, err
	}
	var chunks [][]byte
	for _, it := range items {
		chunks = append(chunks, it.Data)
	}
	var b Bulletin
	if err := unpack(chunks, &b); err != nil {
		return nil, fmt.Errorf("bulletin %s: %w", id, err)
	}
	return &b, nil
}

// NewEditionTask is the task that has the Slack function post one edition of a bulletin.
func NewEditionTask(id string, e Edition, due time.Time) Task {
	return Task{Kind: Digest, Due: due, Account: SlackLane, Channel: e.Route(), Bulletin: id}
}
