package trust

import (
	"crypto/ecdsa"
	"crypto/x509"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/skill"
)

// BundleFile is the OpenSSF model-signing bundle that covers the folder it is in.
const BundleFile = "skill.oms.sig"

const (
	payloadType   = "application/vnd.in-toto+json"
	predicateType = "https://model_signing/signature/v1.0"
	longestChain  = 10
)

// bundle is the part of a Sigstore bundle that signing with a certificate uses.
type bundle struct {
	Material struct {
		Chain struct {
			Certificates []struct {
				Raw []byte `json:"rawBytes"`
			} `json:"certificates"`
		} `json:"x509CertificateChain"`
	} `json:"verificationMaterial"`
	Envelope struct {
		Payload     []byte `json:"payload"`
		PayloadType string `json:"payloadType"`
		Signatures  []struct {
			Sig []byte `json:"sig"`
		} `json:"signatures"`
	} `json:"dsseEnvelope"`
}

func isBundle(file skill.File) bool { return path.Base(file.Path) == BundleFile }

// verifyBundles checks every bundle. Only one at the top of a package vouches for all of it, and
// none does for a written record, whose fields lie outside the files.
func verifyBundles(record *skill.Record, publishers []Publisher) skill.Evidence {
	var evidence skill.Evidence
	var files sortedFiles
	for _, file := range record.Files {
		var b bundle
		if !isBundle(file) || json.Unmarshal(file.Content, &b) != nil {
			continue
		}
		leaf, publisher := b.signer(publishers)
		if leaf == nil {
			continue
		}
		signed, err := b.open(leaf)
		if err != nil {
			evidence.Findings = append(evidence.Findings, badSignature(file.Path, file.Path, "The bundle has a certificate of %s, but %v.", publisher, err))
			continue
		}
		if files == nil {
			files = sortFiles(record.Files)
		}
		findings := signed.compare(files, file.Path, publisher)
		evidence.Findings = append(evidence.Findings, findings...)
		if len(findings) == 0 && file.Path == BundleFile && record.Learnt {
			evidence.Publisher = publisher
		}
	}
	return evidence
}

// signer returns the signing certificate and its publisher's name, if it chains to a trusted root.
func (b *bundle) signer(publishers []Publisher) (*x509.Certificate, string) {
	chain := b.Material.Chain.Certificates
	if len(chain) == 0 || len(chain) > longestChain {
		return nil, ""
	}
	leaf, err := x509.ParseCertificate(chain[0].Raw)
	if err != nil || leaf.KeyUsage&x509.KeyUsageDigitalSignature == 0 && !slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageCodeSigning) {
		return nil, ""
	}
	options := x509.VerifyOptions{
		// A bundle has no trusted time. Like the reference verifier, judge the chain as of the leaf's start.
		CurrentTime:   leaf.NotBefore,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		Intermediates: x509.NewCertPool(),
	}
	for _, link := range chain[1:] {
		if certificate, err := x509.ParseCertificate(link.Raw); err == nil {
			options.Intermediates.AddCert(certificate)
		}
	}
	for _, publisher := range publishers {
		root, err := publisher.root()
		if err != nil {
			continue
		}
		options.Roots = x509.NewCertPool()
		options.Roots.AddCert(root)
		if _, err := leaf.Verify(options); err == nil {
			return leaf, publisher.Name
		}
	}
	return nil, ""
}

// open checks the envelope's signature, and returns what was signed.
func (b *bundle) open(leaf *x509.Certificate) (*statement, error) {
	key, ok := leaf.PublicKey.(*ecdsa.PublicKey)
	if !ok || len(b.Envelope.Signatures) != 1 {
		return nil, errors.New("it does not have exactly one ECDSA signature")
	}
	algorithm := map[int]x509.SignatureAlgorithm{256: x509.ECDSAWithSHA256, 384: x509.ECDSAWithSHA384, 521: x509.ECDSAWithSHA512}[key.Params().BitSize]
	// This is DSSE's pre-authentication encoding.
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(b.Envelope.PayloadType), b.Envelope.PayloadType, len(b.Envelope.Payload), b.Envelope.Payload)
	if leaf.CheckSignature(algorithm, signed, b.Envelope.Signatures[0].Sig) != nil {
		return nil, errors.New("its signature does not match its list of files")
	}
	var s statement
	if b.Envelope.PayloadType != payloadType || json.Unmarshal(b.Envelope.Payload, &s) != nil || s.PredicateType != predicateType {
		return nil, errors.New("what it signs is no model-signing statement of version 1")
	}
	if form := s.Predicate.Serialization; form.Method != "files" || form.HashType != "sha256" {
		return nil, errors.New("it does not list whole files by SHA-256, the one form that Callward checks")
	}
	return &s, nil
}
