allowSkipAnnotation: false
