apiVersion: v2
name: fourtell
description: Card fraud, Ponzi, sentiment and sarcasm signals, behind one gateway
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
