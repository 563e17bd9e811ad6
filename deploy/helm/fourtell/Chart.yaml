apiVersion: v2
name: fourtell
description: Card fraud, Ponzi, sentiment and sarcasm signals, behind one gateway
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
