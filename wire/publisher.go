package wire

import "time"

// PublisherRequest asks to trust a publisher, by an SSH public key or by a PEM root certificate.
// Several keys may have one name.
type PublisherRequest struct {
	Name            string `json:"name"`
	PublicKey       string `json:"public_key,omitempty"`
	RootCertificate string `json:"root_certificate,omitempty"`
}

// Publisher is a trusted publisher.
type Publisher struct {
	ID int64 `json:"id"`
	PublisherRequest
	Fingerprint string    `json:"fingerprint"`
	CreatedAt   time.Time `json:"created_at"`
}
