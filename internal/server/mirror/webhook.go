package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Payload is the webhook's body, in the shape that Standard Webhooks recommends.
type Payload struct {
	Type      string     `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      Transition `json:"data"`
}

func (m *Mirror) post(ctx context.Context, t Transition) error {
	body, err := json.Marshal(Payload{Type: "specwarrant." + t.Kind, Timestamp: t.At, Data: t})
	if err != nil {
		return err
	}
	// Signed with the attempt's time, because receivers refuse an old one.
	now := time.Now()
	signature, err := m.signer.Sign(t.ID, now, body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.config.WebhookURL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "specwarrant")
	req.Header.Set(standardwebhooks.HeaderWebhookID, t.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	res, err := newClient(http.DefaultTransport).Do(req)
	if err != nil {
		return err
	}
	if res.StatusCode/100 != 2 {
		err = fmt.Errorf("the receiver answered %d, and only 2xx counts as delivered", res.StatusCode)
	}
	return errors.Join(err, res.Body.Close())
}
