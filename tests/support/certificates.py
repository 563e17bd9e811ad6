"""A throw-away authority, and one certificate for loopback."""

import trustme


def tls_variables(folder):
    """The files are named as in a Kubernetes TLS Secret."""
    folder.mkdir()
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1", "localhost")
    pems = {
        "CA": ("ca.crt", authority.cert_pem),
        "CERT": ("tls.crt", issued.cert_chain_pems[0]),
        "KEY": ("tls.key", issued.private_key_pem),
    }
    for name, pem in pems.values():
        pem.write_to_path(folder / name)
    return {f"FOURTELL_TLS_{variable}": str(folder / name) for variable, (name, _) in pems.items()}
