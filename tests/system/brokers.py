"""A broker as in a typical Home Assistant installation: password authentication, and TLS with a private CA."""

import subprocess

from tests.harness.servers import Mosquitto

USER, PASSWORD = "house", "correct horse"


class TlsBroker(Mosquitto):
    def __init__(self, directory):
        self.certificate, self.password_file = directory / "certificate", directory / "password"
        key_file, logins_file = directory / "key", directory / "logins"
        super().__init__(directory, f"password_file {logins_file}\ncertfile {self.certificate}\nkeyfile {key_file}")
        self.password_file.write_text(PASSWORD + "\n")
        subprocess.run(["mosquitto_passwd", "-b", "-c", logins_file, USER, PASSWORD], check=True, capture_output=True)
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=house -addext"
        arguments = ["subjectAltName=IP:127.0.0.1", "-keyout", key_file, "-out", self.certificate]
        subprocess.run([*request.split(), *arguments], check=True, capture_output=True)
        self.url = f"mqtts://{USER}@127.0.0.1:{self.port}"
        self.options = (
            *("--broker", self.url),
            *("--broker-password-file", self.password_file, "--broker-ca-file", self.certificate),
        )
